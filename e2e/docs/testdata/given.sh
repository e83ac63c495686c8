# What the section $SECTION takes for granted. Its own commands follow in the same shell.

ip link set lo up
echo '127.0.0.1 localhost hub.example' >"$SCRATCH/hosts"
mount --bind "$SCRATCH/hosts" /etc/hosts

export USER=reader GIT_CONFIG_NOSYSTEM=1
git config --global user.name "$USER"
git config --global user.email reader@example.com
git init -q -b main

# workflow NAME writes one with a single command.
workflow() {
	echo "{name: $1, steps: [{name: work, executor: command, command: 'true', produces: [result]}]}" >"$1.yaml"
}

certificate() {
	dir=${HUB_MACHINE:-$PWD}
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 \
		-subj /CN=hub.example -addext subjectAltName=DNS:hub.example -keyout "$dir/hub.key" -out "$dir/hub.crt"
	export SSL_CERT_FILE="$dir/hub.crt"
}

# hub [PORT] serves https://hub.example.
hub() {
	certificate
	owenwork hub serve --listen ":${1:-443}" --tls-cert hub.crt --tls-key hub.key
}

joined() {
	hub
	owenwork hub invite box1
	owenwork join CODE --hub https://hub.example
}

module() {
	go mod init example.com/app
	printf 'package main\n\nfunc main() {}\n' >main.go
}

# essay writes a workflow with an agent's step, and a field that lint warns of.
essay() {
	cat >essay.yaml <<-'END'
		name: essay
		steps:
		  - name: draft
		    produces: [essay]
		    body: Write an essay about tides.
		    x:
		      claude-code:
		        tools: [Read, WebSearch]
		        colour: blue
	END
}

# skill makes a git repository with a skill, which git then finds at https://git.example/skills.
skill() {
	git init -q "$SCRATCH/skills"
	cp -R .ox-agent/skills/verify "$SCRATCH/skills/lint"
	sed -i 's|ox-agent/verify|example/lint|' "$SCRATCH"/skills/lint/*.*
	git -C "$SCRATCH/skills" add -A
	git -C "$SCRATCH/skills" commit -q -m 'Add a skill'
	git config --global "url.$SCRATCH/.insteadOf" https://git.example/
}

case $SECTION in
README#*) cp -R "$TESTDATA/../../../examples" . ;;
conducting#lint) essay ;;
conducting#prepare) essay && joined && owenwork flow push essay.yaml ;;
dashboard#graphs-for-elsewhere) workflow hello ;;
machines#from-one-machine-to-several) workflow ship && export HUB_MACHINE="$SCRATCH" && certificate ;;
machines#pools) hub 8443 ;;
runner#the-runner) hub && owenwork hub invite box1 ;;
runner#release) joined ;;
operations#backup-and-restore | operations#pruning) workflow ship && owenwork up ship.yaml ;;
settings#getting-a-token) hub ;;
work-loop-files#discussions) owenwork init ;;
work-loop-files#installing-skills) owenwork init && skill ;;
workflows#workflow-files) module ;;
esac >"$SCRATCH/given" 2>&1 || { cat "$SCRATCH/given" && exit 1; }
