id: python-scope
language: python
rule:
  kind: function_definition, lambda, class_definition
