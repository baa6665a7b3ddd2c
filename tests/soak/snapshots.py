"""Snapshots of volumes that are in use."""
import subprocess


class Snapshot:
    """Takes one at once. It must hold every file that had been synced by then."""

    def __init__(self, account):
        self.account, self.synced = account, list(account.synced)
        self.result = self.agentctl("snapshot", account.name, "soak")

    @staticmethod
    def agentctl(*words):
        return subprocess.run(["agentctl", "volume", *words], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def faults(self, reader):
        """Reads it back as a clone for the account `reader`, and deletes it."""
        if self.result.returncode:
            return [f"snapshot of {self.account.name}: {self.result.stdout}"]
        reader.synced = self.synced
        steps = [self.agentctl("destroy", reader.name, "--yes"),
                 self.agentctl("clone", self.account.name, reader.name, "--snapshot", "soak")]
        lost = reader.lost_files()
        steps.append(self.agentctl("snapshot", self.account.name, "soak", "--delete"))
        return [f"{step.args}: {step.stdout}" for step in steps if step.returncode] + [f"in a snapshot: {lost}"] * bool(lost)
