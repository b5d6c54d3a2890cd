"""The command line: options in, text out. Heavy modules are imported inside the commands, so that --help is quick."""
