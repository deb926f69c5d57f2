page_files = files(
  'index.html',
)
