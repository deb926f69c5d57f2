head_sources += files(
  'election.c',
  'survey.c',
  'tenure.c',
)
