/*
type: sql
description: Gives each vessel its deposit.
inputs: []
outputs:
  - type: table
    name: deposits
    columns: { vessel: string, amount: int }
*/
DROP TABLE IF EXISTS deposits;
CREATE TABLE deposits (vessel text NOT NULL, amount integer NOT NULL);
INSERT INTO deposits VALUES ('Fulmar', 80), ('Petrel', 12);
