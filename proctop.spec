# Build with: rpmbuild -tb proctop-VERSION.tar.gz
%{!?_unitdir:%global _unitdir %{_prefix}/lib/systemd/system}

Name:           proctop
Version:        0.2.0
Release:        1%{?dist}
Summary:        Process and performance monitor for terminals
License:        MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make pkgconfig
BuildRequires:  ncurses-devel libzstd-devel elfutils-libelf-devel elfutils-devel libpfm-devel
# Loaded at run time, and only for its event names.
Recommends:     libpfm

%description
A top-like table with RSS against PSS, I/O rates and live perf counters. It
knows batch jobs, records and replays, profiles, and spans nodes.

%prep
%setup -q

%build
%configure --with-libelf --with-libdw --with-libpfm
%make_build

%install
%make_install systemdunitdir=%{_unitdir}

%files
%license LICENSE
%doc NEWS.md README.md doc/*.md
%{_bindir}/proctop
%{_mandir}/man1/proctop.1*
%{_unitdir}/proctop.service
%{_datadir}/proctop/
%{_datadir}/bash-completion/completions/proctop.bash
%{_datadir}/zsh/site-functions/_proctop
