"""Prints an export as JSON. Runs on the Python that has OpenTelemetry's own schema."""

import sys
from pathlib import Path

from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.profiles.v1development.profiles_pb2 import ProfilesData

data = ProfilesData.FromString(Path(sys.argv[1]).read_bytes())
# A field of the wrong number or type is kept as an unknown one, and is no error.
size = data.ByteSize()
data.DiscardUnknownFields()
if data.ByteSize() != size:
    sys.exit("the export has fields that the schema lacks")
print(
    MessageToJson(data, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
)
