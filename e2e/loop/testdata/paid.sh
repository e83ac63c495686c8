#!/bin/sh
# A stand-in for Claude Code that answers as the stand-in agent does, and costs COST a time.
echo "$*" >>.git/calls
echo '{"type":"system","subtype":"init","session_id":"s1"}'
eval "$MEANWHILE"
agent "$OWENWORK_OUTPUT"
echo '{"type":"result","result":"Done.","total_cost_usd":'"${COST:-0.4}"',"usage":{"input_tokens":900,"output_tokens":100}}'
