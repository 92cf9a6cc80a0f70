# A task folder as it is brought from elsewhere: nothing but DATABASE_URL says where its database is.
name: harbour
workflows:
  work: { tasks: dues }
