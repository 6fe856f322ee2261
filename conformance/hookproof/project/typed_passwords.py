"""Passwords that only their place in a command gives away, such as the `-p` of `mysql`."""

from collections.abc import Iterator

from hookproof.util.lazy_pattern import lazy_pattern

_VALUE = r"""(?P<value>'[^'\n]{1,200}'|"[^"$`\n]{1,200}"|[^\s'"`$;&|<>()\\-][^\s'"`;&|<>()]{0,200})"""
_ARGUMENTS = r"(?:[^;&|\n]|(?<=\\)\n){0,300}?"  # some, within the same command
_SECRET_NAME = r"\S{0,100}(?i:secret|token|password|[_.-]key|apikey)"
_ECHO = rf"(?:-n |['\"]?%s(?:\\n)?['\"]? )?{_VALUE} *\|{_ARGUMENTS}"
_READS_ONE = r"(?:--password-stdin|--with-token|sudo -S|secret (?:set|put|create)|chpasswd)"

# By a word that the text must hold, which spares most texts every pattern.
_PLACES = {
    "mysql": rf"mysql{_ARGUMENTS} -p{_VALUE}",
    "mariadb": rf"mariadb{_ARGUMENTS} -p{_VALUE}",
    "mongo": rf"mongo(?:sh|dump|restore|import|export)? (?:{_ARGUMENTS} )?-p ?{_VALUE}",
    "redis-cli": rf"redis-cli{_ARGUMENTS} -a {_VALUE}",
    "sqlcmd": rf"sqlcmd{_ARGUMENTS} -P ?{_VALUE}",
    "sshpass": rf"sshpass +-p ?{_VALUE}",
    "ldap": rf"ldap[a-z]{{3,10}}{_ARGUMENTS} -w ?{_VALUE}",
    " login ": rf" login (?:{_ARGUMENTS} )?-p[ =]{_VALUE}",
    "zip ": rf"zip (?:{_ARGUMENTS} )?-P {_VALUE}",
    "7z": rf"7z[ar]? {_ARGUMENTS} -p{_VALUE}",
    "htpasswd": rf"htpasswd +-\w{{0,5}}b{_ARGUMENTS} {_VALUE} *(?:$|[;&|>\n])",
    "ssh-keygen": rf"ssh-keygen{_ARGUMENTS} -[NP] {_VALUE}",
    "pass": rf"(?: pass:| -(?:\w{{0,10}}(?:store|key)pass|password) ){_VALUE}",
    "secret set ": rf"secret set {_ARGUMENTS} (?:--body|--value|-b)[ =]{_VALUE}",
    " config": rf" config(?:ure)?(?: set| --global| --local){{0,2}} {_SECRET_NAME} {_VALUE}",
    "echo ": rf"echo {_ECHO}{_READS_ONE}",
    "printf ": rf"printf {_ECHO}{_READS_ONE}",
    "IDENTIFIED ": rf"IDENTIFIED (?:WITH \w+ )?BY (?=['\"]){_VALUE}",
    "PASSWORD '": rf"PASSWORD (?='){_VALUE}",
    "hook": r"(?:://hooks\.|://\S{1,99}?/webhooks?)[\w./-]{0,200}/(?P<value>(?=[\w-]{0,200}\d)[\w-]{20,200})",
}
_PATTERNS = {word: lazy_pattern(pattern) for word, pattern in _PLACES.items()}


def typed_passwords(text: str) -> Iterator[str]:
    for word, pattern in _PATTERNS.items():
        if word in text:
            yield from (found["value"].strip("'\"") for found in pattern.finditer(text))
