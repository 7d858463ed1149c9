// Linux inside Windows (WSL), where the person's browser runs on the other side.

package main

import (
	"encoding/hex"
	"net"
	"os"
	"slices"
	"strings"
)

// inWSL also asks the kernel, since an MCP client may have stripped the environment.
func inWSL() bool {
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	return os.Getenv("WSL_DISTRO_NAME") != "" || strings.Contains(strings.ToLower(string(release)), "microsoft")
}

// wslHost gives the address of Windows from inside WSL's own network.
func wslHost() string {
	routes, _ := os.ReadFile("/proc/net/route")
	return windowsGateway(string(routes))
}

// windowsGateway finds the default gateway in the kernel's routing table. With mirrored networking, which has a
// device loopback0, Windows shares localhost and the gateway is a router.
func windowsGateway(routes string) string {
	if _, err := net.InterfaceByName("loopback0"); err == nil {
		return "localhost"
	}
	for line := range strings.Lines(routes) {
		if fields := strings.Fields(line); len(fields) > 2 && fields[1] == "00000000" {
			if address, err := hex.DecodeString(fields[2]); err == nil && len(address) == net.IPv4len {
				slices.Reverse(address)
				return net.IP(address).String()
			}
		}
	}
	return "localhost"
}
