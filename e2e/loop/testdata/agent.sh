#!/bin/sh
# A stand-in for an agent. SAYS chooses its answer.
status=complete verdict=pass action=advance_stage options=
case ${SAYS:-pass} in
ask) status=blocked verdict=blocked action=await_input options=', "options": ["comma", "tab"]' ;;
rework) verdict=needs_rework action=retry ;;
escalate) status=blocked verdict=blocked action=escalate ;;
fail) status=failed verdict=needs_rework action=retry ;;
esac
cat >"$1" <<END
{
  "schema_version": 1, "invocation_id": "$OWENWORK_RUN", "skill": "$OWENWORK_SKILL",
  "status": "$status", "verdict": "$verdict", "summary": "Did $OWENWORK_STAGE.", "artifacts": [], "findings": [],
  "next_action": {"type": "$action", "reason": "Which separator?"$options}
}
END
