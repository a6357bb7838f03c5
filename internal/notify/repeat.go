package notify

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/mail"
	"github.com/tideway-scheduler/tideway/models"
)

// A failure travels from a task to its run, and from a sub-DAG to its parent. Each of them may alert, but an address
// hears of it once. Addresses may be templates, so they can be compared only here, where those are evaluated.

var errRepeat = partialError{errors.New("not repeated: an earlier notification tells this address of the same failure")}

// findAlerted finds the addresses to which an earlier notification reports the same failure. It returns errRepeat
// if this notification has no other address.
func (d *delivery) findAlerted(ctx context.Context) error {
	// A webhook that is told of successes too follows the results of runs, and needs every one.
	if d.rule.Channel == models.WebhookChannel && d.rule.On(models.EventSuccess) {
		return nil
	}
	earlier, err := d.Store.Notifications.Earlier(ctx, d.row)
	if err != nil {
		return asOutage(err)
	}
	d.alerted = map[string]bool{}
	for i := range earlier {
		other := &delivery{Config: d.Config, row: &earlier[i]}
		if other.load(ctx) != nil || other.rule.Channel != d.rule.Channel {
			continue
		}
		for _, address := range other.addresses() {
			d.alerted[address] = true
		}
	}
	if len(d.alerted) == 0 {
		return nil
	}
	if own := d.addresses(); len(own) > 0 && !slices.ContainsFunc(own, func(address string) bool { return !d.alerted[address] }) {
		return errRepeat
	}
	return nil
}

// addresses returns where a notification goes, in a form that can be compared. One whose address cannot be worked out
// goes nowhere, and its own try says why.
func (d *delivery) addresses() (addresses []string) {
	if d.rule.Channel != models.EmailChannel {
		url, err := d.url()
		if err != nil {
			return nil
		}
		// Different requests to one URL do different things.
		request := dag.Notify{Request: d.rule.Request}
		return []string{url.String() + string(request.Encode())}
	}
	recipients, _ := d.recipients()
	for _, address := range mail.Addresses(recipients) {
		addresses = append(addresses, strings.ToLower(address))
	}
	return addresses
}

// notYetAlerted returns the recipients of a mail without those whom findAlerted has found.
func (d *delivery) notYetAlerted(recipients []string) []string {
	if len(d.alerted) == 0 {
		return recipients
	}
	return slices.DeleteFunc(mail.Addresses(recipients), func(address string) bool { return d.alerted[strings.ToLower(address)] })
}
