argument_specs:
  main:
    short_description: Install agentsh, and declare its policies and agent accounts
    options:
      agentsh_deb:
        description: A package file on the control machine. If empty, apt installs agentsh_package.
        type: str
      agentsh_package:
        description: What to ask apt for, such as libpam-agentsh=0.1.0.
        type: str
        default: libpam-agentsh
      agentsh_slurm:
        description: Whether to add the plugin to /etc/slurm/plugstack.conf, so that agents' jobs are confined.
        type: bool
        default: false
      agentsh_site_policy:
        description: The text of agentsh.conf. If empty, the host's file is left alone.
        type: str
      agentsh_accounts:
        description: The agents. One that is not listed is left alone.
        type: list
        elements: dict
        options:
          name:
            description: The account.
            type: str
            required: true
          ssh_keys:
            description: Every line of its authorized_keys. If omitted, it has no key.
            type: list
            elements: str
          policy:
            description: The text of accounts/NAME.conf. If omitted, that file is empty.
            type: str
          state:
            description: A removed agent can't log in, and keeps its policy and volume.
            type: str
            choices: [present, removed]
            default: present
