package spec

import "strconv"

// Volume is storage that containers can mount. It has exactly one source.
type Volume struct {
	Name     string          `json:"name" title:"Volume's name" needed:"true" example:"models" doc:"What mounts call it. A Cloud SQL volume is always named cloudsql."`
	GCS      *GCSVolume      `json:"gcs,omitempty" title:"Cloud Storage" oneof:"A Cloud Storage bucket" doc:"A bucket, through Cloud Storage FUSE."`
	NFS      *NFSVolume      `json:"nfs,omitempty" title:"NFS" oneof:"An NFS share" doc:"An NFS share, such as Filestore's. It needs a network."`
	Secret   *SecretVolume   `json:"secret,omitempty" title:"Secret" oneof:"A secret, as files" doc:"A secret, as files."`
	CloudSQL *CloudSQLVolume `json:"cloudSql,omitempty" title:"Cloud SQL" oneof:"Cloud SQL sockets" doc:"Sockets under /cloudsql. If no container mounts it, the main one does."`
	EmptyDir *EmptyDirVolume `json:"emptyDir,omitempty" title:"Scratch space" oneof:"Scratch space" doc:"Space that lasts as long as the instance."`
}

// GCSVolume is a Cloud Storage bucket.
type GCSVolume struct {
	Bucket       string   `json:"bucket" title:"Bucket" needed:"true" doc:"The bucket's name."`
	ReadOnly     bool     `json:"readOnly,omitempty" title:"Read only" unset:"false" doc:"Refuses writes."`
	MountOptions []string `json:"mountOptions,omitempty" title:"Mount options" doc:"Flags of gcsfuse, without their leading dashes."`
}

// NFSVolume is an NFS share.
type NFSVolume struct {
	Server   string `json:"server" title:"Server" needed:"true" example:"10.0.0.2" doc:"A host name or an address."`
	Path     string `json:"path" title:"Exported path" needed:"true" example:"/share1" doc:"The path that the server exports."`
	ReadOnly bool   `json:"readOnly,omitempty" title:"Read only" unset:"false" doc:"Refuses writes."`
}

// SecretVolume is a secret as files.
type SecretVolume struct {
	Stored      string       `json:"stored,omitempty" title:"Secret's name" oneof:"Typed here" example:"tls-key" doc:"The name of a value given to Stoker, which becomes a secret of the stack's own."`
	Secret      string       `json:"secret,omitempty" title:"Secret" oneof:"A secret in Secret Manager" example:"tls" doc:"An existing secret: NAME, or projects/PROJECT/secrets/NAME."`
	DefaultMode Mode         `json:"defaultMode,omitempty" title:"Files' mode" unset:"0444" doc:"In octal, with its leading 0."`
	Items       []SecretItem `json:"items,omitempty" title:"Files" unset:"One file, named as the secret" doc:"Which version goes into which file."`
}

// SecretItem is one version of a secret as a file.
type SecretItem struct {
	Path    string `json:"path" title:"File" needed:"true" example:"tls.pem" doc:"Relative to the mount."`
	Version string `json:"version,omitempty" title:"Version" unset:"latest" doc:"A number, an alias or latest."`
	Mode    Mode   `json:"mode,omitempty" title:"Mode" unset:"The volume's" doc:"In octal, with its leading 0."`
}

// Mode is a file's permissions in octal, such as 0444.
type Mode string

// Value is the mode's bits, or zero if the text is not a mode.
func (m Mode) Value() int {
	bits, err := strconv.ParseInt(string(m), 8, 16)
	if err != nil {
		return 0
	}
	return int(bits)
}

// CloudSQLVolume is the sockets of Cloud SQL instances.
type CloudSQLVolume struct {
	Instances []string `json:"instances" nullable:"false" title:"Instances" needed:"true" doc:"Connection names: PROJECT:REGION:INSTANCE."`
}

// Medium is what holds scratch space.
type Medium string

// The media.
const (
	MediumMemory Medium = "memory"
	MediumDisk   Medium = "disk"
)

// EmptyDirVolume is space that lasts as long as its instance.
type EmptyDirVolume struct {
	Medium    Medium   `json:"medium,omitempty" title:"Kept in" enum:"memory,disk" unset:"memory" doc:"Memory counts against the containers' own. Disk is in preview."`
	SizeLimit Quantity `json:"sizeLimit,omitempty" title:"Size" example:"256Mi" doc:"A disk needs one, from 1Gi to 100Gi."`
}
