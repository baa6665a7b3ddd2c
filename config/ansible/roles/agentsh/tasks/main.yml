- name: Check the accounts' names, which become parts of paths
  ansible.builtin.assert:
    that:
      - agentsh_names | reject('match', '[A-Za-z0-9_][A-Za-z0-9_.@-]*\Z') | list == []
      - agentsh_names | unique(case_sensitive=true) | list == agentsh_names
    fail_msg: "agentsh_accounts: list each name once, in letters, digits and _.@- only: {{ agentsh_names }}"
    quiet: true

- name: Install and enable agentsh
  ansible.builtin.import_tasks: install.yml
  tags: [agentsh_install]

- name: Find what check mode can rely on
  when: ansible_check_mode
  block:
    - name: Look for agentctl
      ansible.builtin.stat: {path: /usr/sbin/agentctl}
      register: agentsh_agentctl

    - name: Say whether agentsh would be enabled
      ansible.builtin.stat: {path: "{{ agentsh_config_dir }}/enabled"}
      register: agentsh_enabled
      changed_when: not agentsh_enabled.stat.exists

- name: List the agents
  ansible.builtin.command: agentctl status --json
  register: agentsh_status
  when: not ansible_check_mode or agentsh_enabled.stat.exists and agentsh_agentctl.stat.exists
  check_mode: false
  changed_when: false
  # It also exits with 1 for a broken policy, which this play may be here to mend.
  failed_when: not agentsh_status.stdout

# First, so that a mistake in another account's policy can't keep an agent in.
- name: Remove agents
  ansible.builtin.include_tasks: remove.yml
  loop: "{{ agentsh_found | selectattr('account', 'in', agentsh_removed | map(attribute='name') | list) | list }}"
  loop_control: {loop_var: agentsh_agent, label: "{{ agentsh_agent.account }}"}

- name: Declare the policies
  ansible.builtin.import_tasks: policies.yml

- name: Declare the agents
  ansible.builtin.include_tasks: account.yml
  loop: "{{ agentsh_present }}"
  loop_control: {loop_var: agentsh_account, label: "{{ agentsh_account.name }}"}
