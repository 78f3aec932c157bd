"""The dashboard: a static page, and the routes that give it receipts."""
