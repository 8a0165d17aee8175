"""Keeping the password of a database URL out of what is shown."""

import re

# The names under which a URL's query may carry a secret.
SECRET_NAME = r"\w*(?:pass|pwd|secret|token|odbc_connect)\w*"


def without_passwords(text: str) -> str:
    """The text, with the secrets of any URL in it masked.

    >>> without_passwords("No 'postgresql://me:p@ss@host/db?sslmode=require&password=x'.")
    "No 'postgresql://me:***@host/db?sslmode=require&password=***'."
    """
    text = re.sub(rf"([?&]{SECRET_NAME}=)[^&\s']*", r"\1***", text, flags=re.IGNORECASE)
    return re.sub(r"(://[^/\s:]*:)\S*@", r"\1***@", text)
