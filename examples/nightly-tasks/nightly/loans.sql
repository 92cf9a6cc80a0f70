/*
type: sql
description: Stands in for the day's import of loans.
inputs: []
outputs:
  - type: table
    name: loans
    columns: { member: int, title: string, days_late: int }
*/
DROP TABLE IF EXISTS loans;
CREATE TABLE loans (member integer NOT NULL, title text NOT NULL, days_late integer NOT NULL);
INSERT INTO loans VALUES
    (1, 'Middlemarch', 12),
    (1, 'Kidnapped', 3),
    (2, 'Persuasion', 2),
    (3, 'Moby-Dick', 90);
