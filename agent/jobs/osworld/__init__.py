"""Set-up and scoring by OSWorld's own code, which runs confined in an environment of its own.

Unlike upstream's runner, we wait for the guest to rest where it sleeps, try a set-up only once,
and let task code reach the guest only during set-up and scoring. There is no video, no pool of
proxies and no score at intermediate steps.
"""
