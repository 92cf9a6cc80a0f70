eddy_email:
  rules:
    email_ok:
      column: email
      matches: '^[^@\s.,;:<>()"]+(\.[^@\s.,;:<>()"]+)*@([\p{L}\p{N}]([\p{L}\p{N}-]*[\p{L}\p{N}])?\.)+[\p{L}][\p{L}\p{N}-]+$'
eddy_name:
  rules:
    name_characters:
      column: name
      matches: "^\\p{L}[\\p{L}\\p{M} .,'’·・-]*$"
eddy_blocked_words:
  rules:
    no_blocked_words:
      column: text
      blocked_words: "{{ vars.blocked_words }}"
