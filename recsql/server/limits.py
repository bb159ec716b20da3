"""Limits on requests. docs/http.md documents each."""

MAX_BODY_BYTES = 8 * 2**20
MAX_LIST_LENGTH = 1000

# Above these limits the server is overloaded.
MAX_CONCURRENT_REQUESTS = 256
MAX_CONCURRENT_BODY_BYTES = 4 * MAX_BODY_BYTES
