"""One module for each screen, with its view and the handlers of its forms."""
