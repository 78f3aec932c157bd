"""One router a file. `realstop_server.app.ROUTERS` lists them."""
