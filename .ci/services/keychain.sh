# Installs gnome-keyring. The keychain's test starts one of its own, on a private session bus.
if ! command -v gnome-keyring-daemon >/dev/null || ! command -v dbus-run-session >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends gnome-keyring dbus >/dev/null
fi
TESTPION_TEST_GNOME_KEYRING=$(command -v gnome-keyring-daemon)
export TESTPION_TEST_GNOME_KEYRING
