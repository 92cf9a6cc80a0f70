# A CSV file into PostgreSQL, and out again. The benchmark writes url.txt.
name: warehouse

connections:
  db:
    postgres: { url: { file: url.txt } }

workflows:
  load:
    steps:
      - read: input.csv
      - write: sales
  unload:
    steps:
      - sql: { connection: db, query: SELECT * FROM sales }
      - export: output.csv
