head_sources += files(
)
