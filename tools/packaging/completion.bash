# shellcheck shell=bash
# Completes berth's commands and flags. They are read from its help, so they are those of the installed release.
_berth() {
  local program=$1 current=$2 previous=$3 commands command='' word words=''
  commands=$("$program" --help | sed -n 's/^  \([a-z][a-z-]*\)  .*/\1/p')
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ -z $command && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]]; then command=$word; fi
  done
  local help
  help=$("$program" ${command:+"$command"} --help)

  if [[ $previous == -o || $previous == --output ]]; then
    words=$(sed -n 's/^  -o,.*{\(.*\)}.*/\1/p' <<<"$help" | tr , ' ')
  elif [[ $previous == --validate || ($previous == = && ${COMP_WORDS[COMP_CWORD - 2]} == --validate) ]]; then
    words='strict warn'
    current=${current#=}
  elif [[ $previous == --preset ]]; then
    words=pack
  elif [[ $previous == -f || $previous == --filename || $previous == --db || $previous == --config ]]; then
    words='' # Leaves it to the shell, which offers files.
  elif [[ $current == -* ]]; then
    words=$(grep -oE '^ {2,10}(-[a-zA-Z], *)?--?[a-zA-Z-]+' <<<"$help" | tr , ' ')
  elif [[ -z $command ]]; then
    words=$commands
  elif [[ $command == settle ]]; then
    words='done refused sent'
  elif [[ $previous == "$command" && $command =~ ^(get|describe|delete|label|annotate|patch)$ ]]; then
    words='pods nodes deployments replicasets statefulsets daemonsets jobs podgroups queues persistentvolumes
      persistentvolumeclaims storageclasses priorityclasses poddisruptionbudgets
      deviceclasses resourceslices resourceclaims resourceclaimtemplates'
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _berth berth
