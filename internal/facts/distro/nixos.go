package distro

var nixOS = Distribution{
	Name:        "NixOS",
	OSIDs:       []string{"nixos"},
	ToolFolders: []string{"/run/current-system/sw/bin"},
	Files: []File{{
		Pattern: "/nix/store/", Written: Always,
		Source: `the NixOS configuration (such as services.kubernetes.kubelet or virtualisation.containerd.settings; ` +
			`"nixos-rebuild switch" applies it)`,
	}},
}
