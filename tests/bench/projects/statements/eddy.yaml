# A mail for each row of customers.csv. The benchmark writes that file and port.txt.
name: statements

connections:
  sink:
    smtp: { host: 127.0.0.1, port: { file: port.txt }, tls: none, from: sales@example.test }

workflows:
  send:
    steps:
      - read: customers.csv
      - email:
          each: row
          to: "{{ row.email }}"
          subject: "Your statement {{ row.id }}"
          text: "Dear Customer {{ row.id }},\n\nYour statement for order {{ row.id }} is attached.\n"
          attach:
            - { name: "statement-{{ row.id }}.csv", column: statement }
