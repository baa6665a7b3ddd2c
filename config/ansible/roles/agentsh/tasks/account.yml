- name: Declare one agent
  vars:
    agentsh_name: "{{ agentsh_account.name }}"
    agentsh_keys: "{{ agentsh_account.ssh_keys | default([], true) | map('trim') | select | list }}"
    agentsh_keys_text: "{% for key in agentsh_keys %}{{ key }}\n{% endfor %}"
    agentsh_keys_differ: >-
      {{ agentsh_keys_file.stat.checksum | default('') != agentsh_keys_text | hash('sha1') and agentsh_keys | length > 0 }}
    agentsh_needs_adding: "{{ agentsh_name not in agentsh_admitted or agentsh_keys_differ }}"
  block:
    - name: Write the policy of {{ agentsh_name }}
      ansible.builtin.copy:
        content: "{{ agentsh_account.policy | default('', true) }}"
        dest: "{{ agentsh_config_dir }}/accounts/{{ agentsh_name }}.conf"
        owner: root
        group: root
        mode: "0644"

    - name: Look at the ssh keys of {{ agentsh_name }}
      ansible.builtin.stat: {path: "~{{ agentsh_name }}/.ssh/authorized_keys", get_mime: false, get_attributes: false}
      register: agentsh_keys_file

    # On every run: it makes the volume that a new policy needs, and refuses an agent that has gained sudo rights.
    - name: Add {{ agentsh_name }}
      ansible.builtin.command:
        argv: "{{ ['agentctl', 'add', agentsh_name] + (['--ssh-key', '-'] if agentsh_keys else []) }}"
        stdin: "{{ agentsh_keys_text }}"
      register: agentsh_add
      when: not ansible_check_mode
      changed_when: agentsh_needs_adding or agentsh_add.stdout is search('Made the encrypted volume|back in the group')

    - name: Say that the play would add or change the keys of {{ agentsh_name }}
      ansible.builtin.debug: {msg: "agentctl add {{ agentsh_name }}"}
      when: ansible_check_mode and agentsh_needs_adding
      changed_when: true

    # agentctl add has checked the keys and the path, and made the file. Its owner and mode stay.
    - name: Drop the undeclared ssh keys of {{ agentsh_name }}
      ansible.builtin.copy:
        content: "{{ agentsh_keys_text }}"
        dest: "~{{ agentsh_name }}/.ssh/authorized_keys"
      when: agentsh_keys_differ and (agentsh_keys_file.stat.exists or not ansible_check_mode)

    - name: Drop every ssh key of {{ agentsh_name }}
      ansible.builtin.include_tasks: delete_keys.yml
      when: not agentsh_keys and agentsh_keys_file.stat.exists
