agentsh_config_dir: /etc/security/agentsh
agentsh_deb_copy: /var/cache/libpam-agentsh.deb

agentsh_names: "{{ agentsh_accounts | map(attribute='name') | list }}"
agentsh_removed: "{{ agentsh_accounts | selectattr('state', 'defined') | selectattr('state', '==', 'removed') | list }}"
agentsh_present: "{{ agentsh_accounts | reject('in', agentsh_removed) | list }}"

# The agents as the play found them. A host that check mode left without agentsh has none.
agentsh_found: "{{ (agentsh_status.stdout | from_json).accounts if agentsh_status is not skipped else [] }}"
agentsh_admitted: "{{ agentsh_found | rejectattr('state', 'in', ['removed', 'no account']) | map(attribute='account') | list }}"
