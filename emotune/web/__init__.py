"""The HTTP server and its web page. `app.create_app` assembles them."""
