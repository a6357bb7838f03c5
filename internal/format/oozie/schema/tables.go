package schema

// The tables describe the newest version of each namespace, in the notation of rule. An element that is not listed holds
// text. They err on the side of accepting: not every small difference between two versions is written down.

const (
	cluster = "job-tracker?|resource-manager? name-node? "
	head    = cluster + "prepare? launcher? job-xml* configuration? "
	files   = " file* archive* "
	logic   = "@name? @min? @wait? "
)

// sharedRules apply in every namespace. A key is "parent/element", "element version" or "element", looked up in that order.
var sharedRules = map[string]string{
	"parameters":          "property+",
	"parameters/property": "name value? description?",
	"configuration":       "property+",
	"property":            "name value description?",
	"launcher":            "memory.mb,vcores,java-opts,env,queue,sharelib,view-acl,modify-acl*",
	"prepare":             "delete* mkdir*",
	"delete":              "@path @skip-trash?",
	"mkdir":               "@path",
	"capture-output":      "",
	"ssh":                 "host command args*|arg* capture-output?",
}

// sharedSince maps an element to the first version that has it, in every family of namespaces.
var sharedSince = map[string]string{"resource-manager": "1.0", "launcher": "1.0"}

var workflows = &family{
	name:          "workflow",
	versions:      []string{"0.1", "0.2", "0.2.5", "0.3", "0.4", "0.4.5", "0.5", "1.0"},
	bodies:        []string{"map-reduce", "pig", "java", "fs", "sub-workflow", "ssh"},
	inheritsSince: "0.4",
	since: map[string]string{
		"credentials": "0.2.5", "@retry-max": "0.3", "@retry-interval": "0.3", "parameters": "0.4", "global": "0.4",
		"@retry-policy": "0.5", "config-class": "0.5", "setrep": "0.5",
	},
	until: map[string]string{"ssh": "0.1", "email": "0.1", "http": "0.1", "setrep": "0.5"},
	rules: map[string]string{
		"workflow-app": "@name parameters? global? credentials? start decision,fork,join,kill,action* end sla:info?",
		"global":       cluster + "launcher? job-xml* configuration?",
		"credentials":  "credential*",
		"credential":   "@name @type property*",

		"start":    "@to!",
		"end":      "@name!",
		"kill":     "@name! message",
		"decision": "@name! switch",
		"switch":   "case+ default",
		"case":     "@to! TEXT",
		"default":  "@to!",
		"fork":     "@name! path++",
		"path":     "@start!",
		"join":     "@name! @to!",
		"action": "@name! @cred? @retry-max? @retry-interval? @retry-policy? " +
			"map-reduce|pig|java|fs|sub-workflow|ssh|email|http|FOREIGN ok error sla:info?",
		"ok":    "@to!",
		"error": "@to!",

		"map-reduce": cluster + "prepare? streaming?|pipes? launcher? job-xml* configuration? config-class?" + files,
		"streaming":  "mapper? reducer? record-reader? record-reader-mapping* env*",
		"pipes":      "map? reduce? inputformat? partitioner? writer? program?",
		"pig":        head + "script param* argument*" + files,
		"java":       head + "main-class java-opts?|java-opt* arg*" + files + "capture-output?",

		"sub-workflow":            "app-path propagate-configuration? configuration?",
		"propagate-configuration": "",

		"fs":        "name-node? job-xml* configuration? delete,mkdir,move,chmod,touchz,chgrp,setrep*",
		"move":      "@source @target",
		"chmod":     "@path @permissions @dir-files? recursive?",
		"chgrp":     "@path @group @dir-files? recursive?",
		"touchz":    "@path",
		"setrep":    "@path @replication-factor",
		"recursive": "",

		// Version 0.1 declares <email> and <http>, although Oozie cannot run them in this form.
		"email": "to subject message?",
		"http":  "http-url post? wait|continue capture-output",
		"post":  "@content-type TEXT",
	},
}

var coordinators = &family{
	name:     "coordinator",
	versions: []string{"0.1", "0.2", "0.3", "0.4", "0.5"},
	since:    map[string]string{"throttle": "0.2", "parameters": "0.4", "input-logic": "0.5"},
	rules: map[string]string{
		"coordinator-app": "@name @frequency @start @end @timezone " +
			"parameters? controls? datasets? input-events? input-logic? output-events? action",
		"controls":      "timeout? concurrency? execution? throttle?",
		"datasets":      "include* dataset,async-dataset*",
		"dataset":       "@name! @frequency @initial-instance @timezone uri-template done-flag?",
		"async-dataset": "@name! @sequence-type @initial-version uri-template",

		"input-events":         "data-in*|and?|or?",
		"input-events/data-in": "@name! @dataset instance+ / start-instance end-instance",
		"output-events":        "data-out+",
		"data-out":             "@name! @dataset @nocleanup? instance",

		"input-logic": "and,or,combine,data-in*",
		"and":         logic + "and,or,combine,data-in*",
		"or":          logic + "and,or,combine,data-in*",
		"combine":     logic + "data-in*",
		"data-in":     logic + "@dataset",

		"action":   "workflow sla:info?",
		"workflow": "app-path configuration?",
	},
}

var bundles = &family{
	name:     "bundle",
	versions: []string{"0.1", "0.2"},
	since:    map[string]string{"parameters": "0.2"},
	rules: map[string]string{
		"bundle-app":  "@name parameters? controls? coordinator+",
		"controls":    "kick-off-time?",
		"coordinator": "@name @critical? @enabled? app-path configuration?",
	},
}

var slas = &family{
	name:     "sla",
	versions: []string{"0.1", "0.2"},
	bodies:   []string{"info"},
	rules: map[string]string{
		"info 0.1": "app-name nominal-time should-start? should-end parent-client-id? parent-sla-id? notification-msg? " +
			"alert-contact? dev-contact? qa-contact? se-contact? alert-frequency? alert-percentage? upstream-apps?",
		"info": "nominal-time should-start? should-end max-duration? alert-events? alert-contact? notification-msg? upstream-apps?",
	},
}

// actions are the extension actions, which have namespaces of their own.
var actions = []*family{
	action("shell", "0.1 0.2 0.3 1.0", "0.3", head+"exec argument* env-var*"+files+"capture-output?"),
	action("hive", "0.2 0.3 0.4 0.5 0.6 1.0", "0.4", head+"script|query param* argument*"+files).adds("query", "0.6"),
	action("hive2", "0.1 0.2 1.0", "", head+"jdbc-url password? script|query param* argument*"+files),
	action("sqoop", "0.2 0.3 0.4 1.0", "0.4", head+"command|arg+"+files),
	action("spark", "0.1 0.2 1.0", "0.2", head+"master mode? name class? jar spark-opts? arg*"+files),
	action("distcp", "0.1 0.2 1.0", "0.2", cluster+"prepare? launcher? configuration? java-opts? arg*"),
	action("email", "0.1 0.2", "", "to cc? bcc? subject body content_type? attachment?"),
	action("ssh", "0.1 0.2", "", sharedRules["ssh"]),
	action("git", "1.0", "", "resource-manager? name-node prepare? git-uri branch? key-path? destination-uri configuration?"),
}

// roots maps the allowed root elements to their families.
var roots = map[string]*family{"workflow-app": workflows, "coordinator-app": coordinators, "bundle-app": bundles}
