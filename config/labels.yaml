# muster-agent --labels-file labels.yaml
#
# A value is the text as typed: 007 keeps its zeros, and NO is Norway. It has up to 63 letters,
# digits, dashes, underscores and dots, and starts and ends with a letter or digit. A key is the
# same, with an optional DNS prefix and slash. A JSON object, or lines of key=value, will do too.
zone: eu-1
rack: 007
country: NO
cuda: 12.10
example.com/team: research

# A label needs no value: the selector `spot` matches it, and `!spot` does not.
spot:

# Detected labels can be overridden. Only muster/id and muster/name cannot be given.
muster/accelerator: h100
