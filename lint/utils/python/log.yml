id: python-log
language: python
rule:
  kind: call
  has:
    field: function
    regex: (?i)print|(\b|_)log(s|ger|ging)?(\b|_)|traceback|stderr|stdout|\b(debug|info|warn(ing)?|error|exception|echo)$
