# An account that was once an ordinary one may have left a link to someone else's keys.
- name: Refuse a link in place of ~{{ agentsh_name }}/.ssh
  ansible.builtin.stat: {path: "~{{ agentsh_name }}/.ssh"}
  register: agentsh_ssh_dir
  failed_when: agentsh_ssh_dir.stat.islnk | default(false)

- name: Delete the ssh keys of {{ agentsh_name }}
  ansible.builtin.file:
    path: "~{{ agentsh_name }}/.ssh/authorized_keys"
    state: absent
