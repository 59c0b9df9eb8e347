"""The messages of `goalsum.v1`. The build writes their descriptors, and their types in a stub."""

from importlib.resources import files

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_compiled = files(__package__).joinpath("_proto.binpb").read_bytes()
_files = descriptor_pb2.FileDescriptorSet.FromString(_compiled).file
# Unlike generated code, a pool of our own fixes no version of protobuf, and cannot clash with
# stubs that the application has compiled from the same proto.
_messages = message_factory.GetMessages(_files, descriptor_pool.DescriptorPool())
globals().update({message.__name__: message for message in _messages.values()})
