"""The web server that the tracking service and the phone share. Its pages are plain files in resources/web."""
