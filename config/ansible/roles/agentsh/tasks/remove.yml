- name: Bar {{ agentsh_agent.account }}
  ansible.builtin.command:
    argv: [agentctl, remove, "{{ agentsh_agent.account }}"]
  when: agentsh_agent.state != 'removed' and not ansible_check_mode
  changed_when: true

- name: Say that the play would bar {{ agentsh_agent.account }}
  ansible.builtin.debug: {msg: "agentctl remove {{ agentsh_agent.account }}"}
  when: agentsh_agent.state != 'removed' and ansible_check_mode
  changed_when: true

# Otherwise they would work for a moment if the agent came back with others.
- name: Delete the ssh keys of {{ agentsh_agent.account }}
  ansible.builtin.import_tasks: delete_keys.yml
  vars: {agentsh_name: "{{ agentsh_agent.account }}"}
