"""The HTTP server: a proofreading page, a JSON endpoint and the LanguageTool protocol."""
