"""From the plain data of a result to the terminal, Markdown, HTML and plots. Nothing is fitted."""
