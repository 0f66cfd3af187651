bind = "unix:socket"
timeout = 0
