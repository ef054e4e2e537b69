"""The Python interface, which the commands are built on."""
