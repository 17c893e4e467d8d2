id: python-condition
language: python
rule:
  any:
    - inside: { kind: "if_statement, elif_clause, while_statement", field: condition }
    - inside: { kind: assert_statement }
