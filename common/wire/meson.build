common_sources += files(
)
