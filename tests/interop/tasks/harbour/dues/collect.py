"""
type: python
description: Takes the night's dues from every deposit, or from none if one would not cover them.
inputs: [open_deposits.sql]
parameters: [DATABASE_URL, DUES]
outputs:
  - type: table
    name: deposits
    validation_queries:
      - SELECT vessel FROM deposits WHERE amount < 0
"""

from typing import Any


def run(context: dict[str, Any]) -> None:
    context["conn"].execute(f"UPDATE deposits SET amount = amount - {int(context['DUES'])}")
