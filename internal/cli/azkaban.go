package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
)

// azkabanSettings are for every command that reads Azkaban projects or runs their jobs.
var azkabanSettings = []string{"azkaban-properties", "azkaban-types"}

// withAzkabanSettings is for a client command that does a server's work on such projects when it has no --server.
func (a *app) withAzkabanSettings(command *cobra.Command) *cobra.Command {
	a.declare(command.Flags(), azkabanSettings...)
	return command
}

// readAzkabanSite reads the settings that azkabanSite returns.
func (s *settings) readAzkabanSite() (err error) {
	if s.azkaban = azkaban.DefaultSite(); s.azkabanProperties != "" {
		if s.azkaban, err = azkaban.ReadSite(s.azkabanProperties); err != nil {
			return fmt.Errorf("--azkaban-properties (TIDEWAY_AZKABAN_PROPERTIES): %w", err)
		}
	}
	s.azkaban.Types = s.azkabanTypes
	return nil
}

func (s *settings) azkabanSite() azkaban.Site { return s.azkaban }

// formats are those whose projects are read as a whole.
func (s *settings) formats() []dag.ProjectFormat {
	return []dag.ProjectFormat{azkaban.Format{Site: s.azkaban}}
}
