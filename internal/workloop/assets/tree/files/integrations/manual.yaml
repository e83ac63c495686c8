# This one is used until another integration sets `default: true`.
schema_version: 1
name: manual
adapter: manual
description: Says where the packet is and where the output goes, for you or your agent to do the rest.
