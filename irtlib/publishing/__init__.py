"""The book's machinery: what chapters call, and running them into a site or coursework."""
