id: javascript-log
language: tsx
rule:
  kind: call_expression
  has:
    field: function
    regex: (?i)console|\blog(ger|error)?\b|stderr|stdout|\b(debug|info|warn(ing)?|error|set(Error|Loading))\)?$
