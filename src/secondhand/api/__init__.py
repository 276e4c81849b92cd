"""One function per command, composed from the layers below."""
