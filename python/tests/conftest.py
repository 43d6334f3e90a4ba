import signal

# A shell starts its background jobs with Ctrl-C ignored, and Python and its children would keep that.
signal.signal(signal.SIGINT, signal.default_int_handler)
